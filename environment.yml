# conda supplies Python. pip installs every package, at its version in locks/pip.txt.
name: sgdtail
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.15
  - pip
  - pip:
      - --constraint locks/pip.txt
      - --editable .
