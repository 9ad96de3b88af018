"""Random functions, against the same without the decorator."""
