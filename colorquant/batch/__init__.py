"""Files and folders: plan the outputs, run the tasks, and tell what became of each."""
