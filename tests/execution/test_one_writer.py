from pathlib import Path

import assay


def test_only_execution_touches_the_row_counter():
    source = Path(assay.__file__).parent
    users = {
        file.relative_to(source).parts[0]
        for file in source.rglob("*.py")
        if "row_counter" in file.read_text()
    }
    assert users == {"execution"}
