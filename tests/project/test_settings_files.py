import pytest

from assay.cli.options import bundle_options_first
from assay.errors import UsageError
from assay.project.bundles.reader import BundleChoice
from assay.project.project import Overrides, open_project
from assay.project.source_files import skip_warnings, source_files

BUNDLE = """
    bundle: {name: shop}
    include: [resources/*.yml]
    variables:
      catalog: {default: base}
      warehouse: {lookup: {warehouse: shared}}
      place: {type: complex, default: {schema: "s_${bundle.target}"}}
    targets:
      dev: {default: true, variables: {catalog: sandbox}}
      prod:
        resources:
          pipelines:
            sales: {configuration: {limit: 9}, libraries: [{file: {path: src/extra.sql}}]}
"""
PIPELINE = """
    resources:
      pipelines:
        sales:
          name: ${bundle.name} sales
          catalog: ${var.catalog}
          target: ${var.place.schema}
          clusters: [{policy_id: "${var.warehouse}"}]
          notifications: [{alerts: [on-update-failure]}]
          root_path: ../src
          configuration: {limit: 5, source: "${workspace.file_path}/src", strict: true}
          libraries: [{notebook: {path: ../src/main}}]
"""


@pytest.fixture
def bundle(box):
    box.write("databricks.yml", BUNDLE)
    box.write("resources/sales.yml", PIPELINE)
    box.write("src/main.py", "")
    box.write("src/extra.sql", "")
    return box


def opened(box, **choice):
    return open_project(box.root, Overrides(choice=BundleChoice(**choice)))


def test_a_bundle_gives_its_default_targets_settings(bundle):
    project = opened(bundle)
    assert (project.name, project.namespace.complete(["t"])) == ("shop sales", "sandbox.s_dev.t")
    source = str(bundle.root / "src")
    assert project.settings.configuration == {"limit": "5", "source": source, "strict": "true"}
    assert project.settings.paths == {"/landing": "landing"}
    assert project.platform.root_path == bundle.root / "src"
    assert "`notifications` are not sent" in skip_warnings(project)[0]


def test_a_target_merges_over_the_top_level_with_paths_from_its_own_file(bundle):
    project = opened(bundle, target="prod")
    assert [file.name for file in source_files(project)] == ["main.py", "extra.sql"]
    assert (project.settings.catalog, project.settings.configuration["limit"]) == ("base", "9")


def test_each_source_of_a_variable_beats_the_one_before(bundle, monkeypatch):
    bundle.write(".databricks/bundle/dev/variable-overrides.json", '{"catalog": "file"}')
    assert opened(bundle).settings.catalog == "file"
    monkeypatch.setenv("BUNDLE_VAR_catalog", "environment")
    assert opened(bundle).settings.catalog == "environment"
    assert opened(bundle, variables={"catalog": "given"}).settings.catalog == "given"


def test_a_value_that_only_a_workspace_knows_can_be_set_in_assay_yml(bundle):
    bundle.write("resources/sales.yml", PIPELINE.replace("limit: 5", 'limit: "${workspace.host}"'))
    with pytest.raises(UsageError, match=r"workspace\.host"):
        opened(bundle)
    bundle.write("assay.yml", "configuration: {limit: 1}\nschema: mine")
    assert opened(bundle).namespace.schema == "mine"


def test_one_of_several_pipelines_must_be_named_to_be_run(bundle):
    bundle.write("resources/stock.yml", PIPELINE.replace("sales", "stock"))
    assert opened(bundle).settings.catalog == "sandbox"
    with pytest.raises(UsageError, match="--pipeline with one of: sales, stock"):
        source_files(opened(bundle))
    assert opened(bundle, pipeline="stock").name == "shop stock"


@pytest.mark.parametrize(
    ("choice", "said"),
    [
        ({"target": "prd"}, "Did you mean `prod`"),
        ({"pipeline": "sale"}, "Did you mean `sales`"),
        ({"variables": {"catlog": "x"}}, "Did you mean `catalog`"),
        ({"variables": {"catalog": "${var.catalog}"}}, "refers to itself"),
    ],
)
def test_a_wrong_choice_is_named(bundle, choice, said):
    with pytest.raises(UsageError, match=said):
        opened(bundle, **choice)


def test_bundle_options_are_taken_after_the_command(bundle):
    given = ["-C", "x", "sql", "--target", "prod", "--var=a=b", "--", "--var"]
    assert bundle_options_first(given) == [*given[3:6], *given[:3], "--", "--var"]
    assert "no target `nowhere`" in bundle.assay("tables", "--target", "nowhere", code=2).err


def test_sparks_file_never_sends_tables_outside_the_project(box):
    spec = """
        name: demo
        storage: file:///somewhere/checkpoints
        database: wins
        schema: loses
        libraries: [{glob: {include: steps/**}}]
    """
    box.write("spark-pipeline.yml", spec)
    box.write("steps/deep/a.sql", "")
    project = opened(box)
    assert (project.storage, project.namespace.schema) == (box.root / ".assay", "wins")
    assert source_files(project) == [box.root / "steps/deep/a.sql"]
    box.write("spark-pipeline.yaml", spec)
    with pytest.raises(UsageError, match="has both"):
        opened(box)


@pytest.mark.parametrize("prefix", ["/mnt/x", "dbfs:/mnt/x/", "/dbfs/mnt/x"])
@pytest.mark.parametrize(
    "path", ["/mnt/x/a", "dbfs:/mnt/x/a", "/dbfs/mnt/x/a", "file:/dbfs/mnt/x/a"]
)
def test_a_prefix_maps_however_it_is_spelt(box, prefix, path):
    box.write("assay.yml", f"paths: {{'{prefix}': data}}")
    assert opened(box).path_map.locate(path) == str(box.root / "data/a")


@pytest.mark.parametrize("key", ["libraries", "definitions"])
def test_pipeline_yml_is_sparks_file_only_if_it_looks_like_it(box, key):
    box.write("steps/a.sql", "")
    box.write("pipeline.yml", f"name: early\n{key}: [{{glob: {{include: steps/**}}}}]")
    assert source_files(opened(box)) == [box.root / "steps/a.sql"]
    box.write("pipeline.yml", "name: another tool's\nstages: [build]")
    assert opened(box).name == box.root.name
