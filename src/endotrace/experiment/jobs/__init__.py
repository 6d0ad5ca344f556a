"""One module per kind of job. A job knows its inputs, and imports its libraries when it runs."""
