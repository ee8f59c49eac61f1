"""Link each word of output to the word of the source that it translates."""
