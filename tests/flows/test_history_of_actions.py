"""Any mix of an operator's actions leaves the tables that a plain model gives."""

import os
import random
from collections import Counter

import pytest

from sandbox import landing_table

PIPELINE = """
    @dlt.table
    @dlt.expect_or_drop("plausible", f"amount <= {spark.conf.get('most')}")
    @assay.unique("id", latest_by="version")
    def sales(): return dlt.read_stream("raw").dropDuplicates(["id", "version"])

    @dlt.table
    def shops(): return dlt.read("sales").groupBy("shop").agg(F.sum("amount").alias("total"))
"""


class Model:
    def __init__(self, box, chance):
        self.box, self.chance = box, chance
        self.most = 50
        self.on_disk = {}
        self.landed = {}
        self.read = {}
        """What silver has read, each row with the limit that it was judged by."""
        self.after_update = {}
        self.serial = 0

    def rows(self):
        made = []
        for _ in range(self.chance.randint(2, 6)):
            self.serial += 1
            values = (self.chance.randrange(n) for n in (6, 3, 3, 100))
            made.append((self.serial, *values))
        return made

    def write(self, name):
        self.on_disk[name] = self.rows()
        self.box.land(name, *(",".join(map(str, row)) for row in self.on_disk[name]))

    def call(self, *arguments):
        self.box.assay(*arguments, "--conf", f"most={self.most}")

    def catch_up(self):
        rows = [row for name in sorted(self.landed) for row in self.landed[name]]
        self.read = {row: self.read.get(row, self.most) for row in rows}

    def deliver(self):
        self.write(f"{len(self.on_disk):03d}.csv")
        self.call("run")
        self.landed = dict(self.on_disk)
        self.catch_up()

    def reload(self):
        name = self.chance.choice(sorted(self.landed))
        self.write(name)
        self.call("reload", f"/landing/{name}")
        self.landed[name] = self.on_disk[name]
        self.catch_up()

    def retry(self):
        """Only ever with a milder rule, so that rows which had passed would pass again."""
        self.most += 15
        self.call("retry", "sales")
        self.read = {}
        self.catch_up()

    def refresh(self):
        self.call("run", *self.chance.choice([["--full-refresh", "sales"], ["--full-refresh-all"]]))
        self.read = {}
        self.catch_up()

    def restore(self):
        candidates = [n for n, (_, most) in self.after_update.items() if most == self.most]
        update = self.chance.choice(candidates)
        self.box.assay("restore", "--update", update)
        self.read = self.after_update[update][0]

    def maintain(self):
        self.box.assay("maintain")

    def verdicts(self):
        verdicts, seen, best = {}, set(), {}
        for (n, key, version, _, amount), most in self.read.items():
            if (key, version) in seen:
                verdicts[n] = "duplicate"
            elif amount > most:
                verdicts[n] = "plausible"
            else:
                verdicts[n] = "superseded"
                best[key] = max(best.get(key, (-1, 0)), (version, n))
            seen.add((key, version))
        return {**verdicts, **{n: "" for _, n in best.values()}}

    def check(self):
        verdicts = self.verdicts()
        totals = Counter()
        for n, _, _, shop, amount in self.read:
            if not verdicts[n]:
                totals[shop] += amount
        expected = [
            *(("raw", row[0], "") for rows in self.landed.values() for row in rows),
            *(("sales", *verdict) for verdict in verdicts.items()),
            *(("shops", shop, str(total)) for shop, total in totals.items()),
        ]
        assert self.box.sql("""
            SELECT 'raw', n, '' FROM raw UNION ALL SELECT 'sales', n, '' FROM sales
            UNION ALL SELECT 'sales', n, _reject_reason FROM quarantine(sales)
            UNION ALL SELECT 'shops', shop, string(total) FROM shops""") == sorted(
            expected, key=repr
        )
        self.after_update[self.box.json("history")[0]["update_id"]] = self.read, self.most


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("ASSAY_SEEDS", "2"))))
def test_each_step_leaves_what_the_model_says(box, seed):
    chance = random.Random(seed)
    box.pipeline(landing_table("n INT, id INT, version INT, shop INT, amount INT"), PIPELINE)
    model = Model(box, chance)
    later = [model.deliver, model.reload, model.restore] * 2 + [
        model.retry,
        model.refresh,
        model.maintain,
    ]
    for action in [model.deliver, model.deliver, *chance.sample(later, len(later)), model.deliver]:
        print(action.__name__)
        action()
        model.check()
