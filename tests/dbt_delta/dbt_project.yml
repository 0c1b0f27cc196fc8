name: delta_check
profile: delta_check
flags:
  send_anonymous_usage_stats: false
models:
  +file_format: delta
  +persist_docs: {relation: true, columns: true}
snapshots:
  +file_format: delta
