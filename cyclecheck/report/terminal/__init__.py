"""What is printed: the end of a pytest run, and the answers of the commands."""
