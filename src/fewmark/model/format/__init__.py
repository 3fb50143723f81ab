"""The model file: `schema` says what it holds, `migrations` opens older ones, and `file` writes, reads and checks."""
