"""Storage: buckets on S3 or in a folder, and the data store behind storage references."""
