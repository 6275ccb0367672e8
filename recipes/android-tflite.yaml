# TensorFlow Lite's benchmark_model on every Android phone that is plugged in:
#   tare run recipes/android-tflite.yaml --set program=$PWD/benchmark_model --set model=$PWD/net.tflite
name: android-tflite
vars: {program: benchmark_model, model: model.tflite, runs: 50}
data:
  program: "{{program}}"
  model: "{{model}}"
hardware:
  android: {max_temperature: 38, min_battery: 30}
trials: 5
cooldown: 5s
timeout: 10min
benchmarks:
  Tflite:
    matrix: {threads: [1, 4], xnnpack: [true, false]}
    methods:
      infer:
        run: "{{data.program}} --graph={{data.model}} --num_runs={{runs}} --num_threads={{threads}} --use_xnnpack={{xnnpack}}"
        parse: tflite
