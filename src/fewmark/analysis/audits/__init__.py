"""What nested validation cannot see: repeated patients, batches and luck."""
