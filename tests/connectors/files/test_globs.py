import pytest

from connectors.files.landing import Landing


def is_read(root, reader, glob, name, **options):
    landing = Landing(root, reader, "value STRING", path=f"/landing/{glob}", **options)
    (landing.folder / "b").mkdir(exist_ok=True)
    return list(landing.write(name, "x\n").update().landed) == [f"/landing/{name}"]


@pytest.mark.parametrize(
    ("glob", "name", "by_default", "strictly"),
    [
        ("b", "b/c/file.txt", True, True),
        ("b", "b_dir/c/file.txt", False, False),
        ("b/", "b.txt", False, False),
        ("*/c/", "b/c/d/file.txt", True, True),
        ("*/c/", "b/x/y/c/file.txt", True, False),
        ("*/c", "b/c_file.txt", True, False),
        ("*/c/", "b/cookie/file.txt", True, False),
        ("*/c/", "c/file.txt", False, False),
        ("b*", "b.txt", True, True),
        ("b*", "b/file.txt", True, True),
        ("b*", "c/b.txt", False, False),
        ("{0.txt,1.txt}", "0.txt", True, True),
        ("{0.txt,1.txt}", "0.txt.gz", True, False),
        ("*/{0.txt,1.txt}", "0.txt", False, False),
        ("b/[cde-h]/i/", "b/c/i/file.txt", True, True),
        ("*.txt", "b/c/file.txt", True, False),
        ("*.txt", "file.txt.gz", True, False),
        ("*.txt", "file.log", False, False),
        ("{a,b/{c,d}}/*.txt", "b/d/file.txt", True, True),
        ("*b?c", "b/c", False, False),
        ("*b[^x]c", "b/c", False, False),
        ("[^a]/*", "b/c", True, True),
        ("?/c", "b/x/c", False, False),
        ("*/_changes/", "b/_changes/file.txt", True, True),
        ("*/_changes/", "b/x/_changes/file.txt", True, False),
        ("*/c/", "b/_temporary/c/file.txt", False, False),
        ("*.txt", "file.txt.tmp", False, False),
    ],
)
def test_globs_match_as_on_databricks(tmp_path, glob, name, by_default, strictly):
    strict = {"cloudFiles.useStrictGlobber": "true"}
    assert is_read(tmp_path, "cloudFiles.text", glob, name) == by_default
    assert is_read(tmp_path, "cloudFiles.text", glob, name, **strict) == strictly
    assert is_read(tmp_path, "read_files", glob, name, format="text") == strictly
    lenient = {"format": "text", "useStrictGlobber": "false"}
    assert is_read(tmp_path, "read_files", glob, name, **lenient) == by_default


def test_sparks_own_readers_are_always_strict(tmp_path):
    assert not is_read(tmp_path, "text", "*.txt", "a.txt.gz", useStrictGlobber="false")


@pytest.mark.parametrize(
    ("glob", "name", "matches"),
    [
        ("*.txt", "b/c/a.txt", True),
        ("*.txt", "a.txt.gz", False),
        ("*.txt", "A.TXT", False),
        ("b*", "b/a.txt", False),
        ("[^a]*", "a.txt", False),
        ("[^a]*", "c.txt", True),
        ("[!a-]*", "-.txt", False),
        ("*.{txt,l{o,a}g}", "a.lag", True),
        (r"a\[1\]\*", "a[1]*", True),
        (r"a\*", "ab", False),
        (r"\{a,b\}", "{a,b}", True),
        ("{a[,]b,c}", "a,b", True),
    ],
)
def test_the_name_filter_matches_the_whole_name(tmp_path, glob, name, matches):
    assert is_read(tmp_path, "cloudFiles.text", "", name, pathGlobFilter=glob) == matches


def test_a_file_that_two_choices_match_lands_once(tmp_path):
    landing = Landing(tmp_path, "cloudFiles.text", path="/landing/{a,ab}")
    assert landing.write("ab/1", "x\n").update().read == 1
