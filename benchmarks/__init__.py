"""Side-by-side timings. Run `make benchmark` on an idle machine."""
