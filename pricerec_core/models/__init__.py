"""The models, each whole in one file. Start with pup.py or earp.py."""
