"""One module for each command. Each imports its heavy dependencies only when it runs."""
