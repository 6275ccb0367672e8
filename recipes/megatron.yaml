# Runs a Megatron-LM training script, keeps its step times and loss curves, and checks its final validation loss.
#
#   tare run recipes/megatron.yaml --set script=$PWD/examples/gpt3/train.sh --set arguments='[ckpt, logs, vocab, data]'
#
# To hold it to another loss, or to run several configurations, include this file in a recipe of your own:
#
#   include: [/path/to/tare/recipes/megatron.yaml]
#   vars: {script: ./train.sh}
#   benchmarks: {Megatron: {checks: {loss: {max: 6.4}}}}

# On several nodes of a Slurm cluster, with a script that calls `srun torchrun` itself:
#
#   tare run recipes/megatron.yaml --hardware cluster --set script=$PWD/train.sh

hardware:
  local: {}
  cluster: {kind: slurm, nodes: 2, gpus: 8, time: 5h}

vars:
  script: ./pretrain.sh
  arguments: []

trials: 1
timeout: 4h

benchmarks:
  Megatron:
    methods:
      pretrain:
        run: [bash, "{{script}}", "{{arguments}}"]
        parse: megatron
    metrics:
      step_time: {skip: 1} # the first line includes the warm-up
    checks:
      loss: {max: 10.8} # guessing evenly among GPT-2's 50,257 tokens scores 10.82
