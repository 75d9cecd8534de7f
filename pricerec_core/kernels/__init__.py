"""Compiled code, for speed alone. Nobody needs to read it: tests hold each kernel to the plain code in models/."""
