# llama.cpp's llama-bench on one model: the speed of reading a prompt and of generating, by number of threads.
#
#   tare run recipes/llama-cpp.yaml --set model=$PWD/model.gguf
#   tare run recipes/llama-cpp.yaml --set model=hf://OWNER/NAME/FILE.gguf --where threads=2

vars:
  model: model.gguf # a path, or any address that `data` takes
  program: llama-bench
  prompt: 512
  generate: 128

data:
  model: "{{model}}"

trials: 5
timeout: 30min

benchmarks:
  Llama:
    matrix:
      threads: [1, 2]
    methods:
      bench:
        run: "{{program}} -m {{data.model}} -p {{prompt}} -n {{generate}} -t {{threads}} -r 3 -o jsonl"
        parse: llama-bench
