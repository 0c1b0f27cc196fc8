"""Object stores and HDFS, through pyarrow's file systems. `storage` comes here for every path that is a URL."""
