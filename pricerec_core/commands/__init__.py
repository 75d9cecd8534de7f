"""What each `pricerec` command does. cli.py only parses the arguments."""
