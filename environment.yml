# conda env create -f environment.yml && conda activate prsn && pip install -e .
name: prsn
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14
  - pytorch-cpu>=2.11
  - jinja2
  - joblib
  - matplotlib-base
  - numba
  - numpy
  - pandas
  - pooch
  - pyarrow
  - python-calamine
  - safetensors
  - scipy
  - threadpoolctl
  - tqdm
  - typer
  - jupyter-book>=1.0.4,<2
  - jupytext
  - nbval
  - pytest
  - pip
