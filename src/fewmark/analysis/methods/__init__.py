"""The methods paragraph, written from what was run. Every option has a sentence, or a stated reason for none."""
