# The libraries are listed once, in pyproject.toml; constraints.txt locks their versions.
name: pricerec
channels:
  - conda-forge
dependencies:
  - python=3.15
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[dev]
