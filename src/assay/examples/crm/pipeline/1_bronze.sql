-- The raw uploads. Every value is a string, and each row records its source file.
USE SCHEMA bronze;

CREATE OR REFRESH STREAMING TABLE accounts AS
SELECT *, _metadata.file_name AS source_file
FROM STREAM read_files('${uploads}/accounts*.csv', format => 'csv', inferColumnTypes => false);

CREATE OR REFRESH STREAMING TABLE products AS
SELECT *, _metadata.file_name AS source_file
FROM STREAM read_files('${uploads}/products*.csv', format => 'csv', inferColumnTypes => false);

CREATE OR REFRESH STREAMING TABLE sales_teams AS
SELECT *, _metadata.file_name AS source_file
FROM STREAM read_files('${uploads}/sales_teams*.csv', format => 'csv', inferColumnTypes => false);

CREATE OR REFRESH STREAMING TABLE sales_pipeline AS
SELECT *, _metadata.file_name AS source_file
FROM STREAM read_files('${uploads}/sales_pipeline*.csv', format => 'csv', inferColumnTypes => false);

CREATE OR REFRESH STREAMING TABLE data_dictionary AS
SELECT *, _metadata.file_name AS source_file
FROM STREAM read_files('${uploads}/data_dictionary*.csv', format => 'csv', inferColumnTypes => false);
