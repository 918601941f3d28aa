"""Tables, plots and verdicts, from the results of the jobs."""
