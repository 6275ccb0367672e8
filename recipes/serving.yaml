# An OpenAI-style server under load: its latency and throughput by number of clients, and the most clients that it
# serves while 99% of first tokens come within the bound. It needs llama-server and curl, and vLLM for its load
# generator. To measure another server, change the service's command.
#
#   tare run recipes/serving.yaml --set model=$PWD/model.gguf --set tokenizer=OWNER/NAME
#   tare run recipes/serving.yaml Server.capacity --param slots=8 --set model=... --set tokenizer=...

vars:
  model: model.gguf # a path, or any address that `data` takes
  tokenizer: tokenizer # the model's, as a folder or a name on Hugging Face; the load generator makes prompts with it
  prompt: 128
  generate: 32
  requests: 64 # in each trial; no more clients than this can be busy

data:
  model: "{{model}}"

trials: 3
timeout: 30min

benchmarks:
  Server:
    matrix:
      slots: [1, 4]
    service:
      # Every trial sends the same prompts, so a cache of them would make all but the first look fast.
      run: >-
        llama-server -m {{data.model}} --port {{port}} --parallel {{slots}} --ctx-size 4096
        --no-cache-prompt --cache-ram 0
      ready: curl -sf http://127.0.0.1:{{port}}/health
      timeout: 10min
    parse: vllm
    metrics:
      # Requests that fail make the others look fast, and older versions of vLLM print no count of them. With vLLM
      # 0.10 and llama-server, one request now and then fails even under no load.
      lost_requests: {expr: 100 * (1 - completed / vars.requests), unit: "%"}
    checks: {lost_requests: {max: 5%}}
    x-load: &load >-
      vllm bench serve --backend openai --base-url http://127.0.0.1:{{port}} --model served --tokenizer {{tokenizer}}
      --dataset-name random --random-input-len {{prompt}} --random-output-len {{generate}} --ignore-eos
      --num-prompts {{requests}} --max-concurrency {{clients}} --disable-tqdm
    methods:
      sweep:
        run: *load
        matrix: {clients: [1, 4, 16]}
        warn: {p99_ttft_ms: &bound {max: 500ms}}
      capacity:
        run: *load
        search: {clients: {from: 1, to: 64}}
        checks: {p99_ttft_ms: *bound}

reporters:
  - table: {metrics: [p99_ttft_ms, median_tpot_ms, output_throughput, best]}
  - chart: {x: output_throughput, y: p99_ttft_ms, by: slots, where: {method: sweep}, output: serving.svg}
