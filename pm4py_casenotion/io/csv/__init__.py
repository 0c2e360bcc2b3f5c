"""Reading, validation and writing of delimited text files."""
