# The SQL servers, a connection pooler, and an independent reader of Parquet.
debian postgresql mariadb-server pgbouncer
conda mysql 'mysql-server=8.4'
pypi parquet pyarrow
