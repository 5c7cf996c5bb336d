# A server for each vision-language engine, with the flags that its makers give. See docs/gpu.md.
#   MODEL_SERVER_KEY=... docker compose --file deployments/model-servers.yaml up paddleocr-vl
# Each takes the GPU and the port for itself, so name one.
name: chartlake-model-servers

x-server: &server
  profiles: [by-name]
  restart: unless-stopped
  ipc: host
  ports: ["127.0.0.1:8000:8000"]
  volumes: ["weights:/root/.cache/huggingface"]
  environment:
    VLLM_API_KEY: ${MODEL_SERVER_KEY:?Choose a key, and give it to chartlake as vlm_server_key}
    VLLM_NO_USAGE_STATS: "1"
    DO_NOT_TRACK: "1"
    HF_HUB_DISABLE_TELEMETRY: "1"
  deploy:
    resources:
      reservations:
        devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

# No image comes twice, so the caches would only hold memory and pages. Pages come inside the request, and the one
# allowed domain can never exist, so the server fetches nothing. LightOnOCR loops on vLLM 0.27.1.
x-vllm: &vllm
  <<: *server
  image: vllm/vllm-openai:v0.30.0
  entrypoint:
    - sh
    - -c
    - exec vllm serve "$$@" --no-enable-prefix-caching --mm-processor-cache-gb=0 --allowed-media-domains=none.invalid
    - sh

services:
  paddleocr-vl:
    <<: *vllm
    command: [PaddlePaddle/PaddleOCR-VL-1.6, --trust-remote-code, --max-num-batched-tokens=16384]

  unlimited-ocr:
    <<: *vllm
    command:
      - baidu/Unlimited-OCR
      - --trust-remote-code
      - --logits_processors=vllm.model_executor.models.unlimited_ocr:NGramPerReqLogitsProcessor

  # One user saw long passes invent text on vLLM, but not here. Set vlm_server_dialect and sglang_logit_processor.
  # The makers give these flags for a build of SGLang that is in their repository.
  unlimited-ocr-sglang:
    <<: *server
    image: lmsysorg/sglang:${SGLANG_TAG:-latest}
    entrypoint: [python3, -m, sglang.launch_server, --host=0.0.0.0, --port=8000, "--api-key=${MODEL_SERVER_KEY}"]
    command:
      - --model-path=baidu/Unlimited-OCR
      - --attention-backend=fa3
      - --page-size=1
      - --mem-fraction-static=0.8
      - --context-length=32768
      - --enable-custom-logit-processor
      - --disable-overlap-schedule
      - --skip-server-warmup

  deepseek-ocr:
    <<: *vllm
    command:
      - deepseek-ai/DeepSeek-OCR-2
      - --served-model-name=deepseek-community/DeepSeek-OCR-2
      - &deepseek-ban --logits_processors=vllm.model_executor.models.deepseek_ocr:NGramPerReqLogitsProcessor

  # Set vlm_model to this name.
  deepseek-ocr-1:
    <<: *vllm
    command: [deepseek-ai/DeepSeek-OCR, *deepseek-ban]

  hunyuan-ocr:
    <<: *vllm
    command: [tencent/HunyuanOCR]

  qwen3-vl:
    <<: *vllm
    command: [Qwen/Qwen3-VL-8B-Instruct, --max-model-len=32768, --limit-mm-per-prompt.video=0]

  lightonocr:
    <<: *vllm
    command: [lightonai/LightOnOCR-2-1B, --limit-mm-per-prompt.image=1]

  olmocr:
    <<: *vllm
    command: [allenai/olmOCR-2-7B-1025-FP8, --max-model-len=16384, --limit-mm-per-prompt.video=0]

  # vLLM cannot load the tied weights of the main revision.
  granite-docling:
    <<: *vllm
    command: [ibm-granite/granite-docling-258M, --revision=untied]

volumes:
  weights:
