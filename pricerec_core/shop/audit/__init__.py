"""The audit of a shop's orders: the trial, the verdicts on it, customers' price tiers, and the report's sections."""
