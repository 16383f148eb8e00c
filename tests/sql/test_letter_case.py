def test_a_column_is_found_in_any_case_and_keeps_its_spelling(box):
    left = box.spark.createDataFrame([(1, "a")], "Id INT, Name STRING")
    right = box.spark.createDataFrame([(1,)], "ID INT")
    assert left.withColumnRenamed("NAME", "label").columns == ["Id", "label"]
    assert left.join(right, "id").columns == ["Id", "Name"]
    assert left.join(right, "id", "right").columns == ["ID", "Name"]
