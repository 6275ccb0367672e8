# torchvision models, with random weights, in eager mode and under torch.compile.
#
#   tare run recipes/pytorch.yaml --set python=/path/to/venv --where model=resnet18
#   tare run recipes/pytorch.yaml --set device=cuda --set batch=64

vars:
  python: python3 # a program, or a virtual environment with torch and torchvision
  device: cpu
  batch: 4
  steps: 20

trials: 3
timeout: 30min

benchmarks:
  Vision:
    python: torchvision_models.Inference
    interpreter: "{{python}}"
    matrix:
      model: [resnet18, mobilenet_v3_small, squeezenet1_1]
    methods:
      compiled:
        checks:
          error: {max: 0.001} # the largest difference from eager mode, as a share of its largest output
