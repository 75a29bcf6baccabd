# The built-in models. ~/.kongming/model-providers.yaml adds to these and replaces them by id.
# Prices are list prices in USD for a million tokens, from LiteLLM's and pi's tables of December 2026.
# `max_tokens` is what one answer may use: well under each model's ceiling, because several
# providers count it against the window.
# Each key variable goes to one host only. An id that ends in `-intl` is the vendor's international
# host, and `-plan` or `-coding` is a subscription. This file may use aliases, but not `<<` merges.
version: 2
providers:
  - provider_id: local-baseline
    display_name: kongming local
    protocol: openai
    default_base_url: http://127.0.0.1:62000/v1
    models:
      - {preset_id: local-gemma-4-e4b-it, model: gemma-4-e4b-it}

  - provider_id: deepseek
    display_name: DeepSeek
    protocol: anthropic
    default_base_url: https://api.deepseek.com/anthropic
    default_api_key_env: DEEPSEEK_API_KEY
    search: {path: /v1/tools/search, body: {query: $QUERY, count: 10}}
    request_defaults: {max_tokens: 65536}
    quirks: {reasoning_required: true, models_path: /models}
    models:
      - preset_id: deepseek
        model: deepseek-flash
        context_window_tokens: 1000000
        pricing:
          input_per_mtok: 0.3
          cached_per_mtok: 0.006
          output_per_mtok: 1.2
          yuan: {input_per_mtok: 2, cached_per_mtok: 0.04, output_per_mtok: 8}
          # The holidays are China's public ones that fall on a weekday. One that is missing is counted at the full price.
          off_peak: &deepseek_hours
            factor: 0.5
            peak_hours_utc: ["01:00-04:00", "06:00-10:00"]
            weekends: true
            holidays: [2027-01-01, 2027-02-05, 2027-02-08, 2027-02-09, 2027-02-10, 2027-02-11, 2027-02-12, 2027-04-05,
              2027-05-03, 2027-05-04, 2027-05-05, 2027-06-09, 2027-09-15, 2027-10-01, 2027-10-04, 2027-10-05, 2027-10-06,
              2027-10-07]
        reasoning: &deepseek
          {adapter: deepseek_anthropic_thinking, default_effort: high, effort_map: {medium: high}}
      - preset_id: deepseek-pro
        model: deepseek-v4-pro
        context_window_tokens: 1000000
        pricing:
          input_per_mtok: 1.32
          cached_per_mtok: 0.044
          output_per_mtok: 3.96
          yuan: {input_per_mtok: 9, cached_per_mtok: 0.3, output_per_mtok: 27}
          off_peak: *deepseek_hours
        quirks: {images: false, reasoning_required: true, models_path: /models}
        reasoning: *deepseek

  # A subscription's key works at the same address as a pay-as-you-go key.
  - provider_id: minimax
    display_name: MiniMax
    protocol: anthropic
    default_base_url: https://api.minimaxi.com/anthropic
    search: &minimax_search {path: /v1/coding_plan/search, body: {q: $QUERY}}
    default_api_key_env: MINIMAX_API_KEY
    fallback_api_key_envs: [KONGMING_PROVIDER_MINIMAX_API_KEY, MINIMAX_CN_API_KEY]
    request_defaults: {max_tokens: 65536}
    models:
      - preset_id: minimax-m3
        model: MiniMax-M3
        context_window_tokens: 1000000
        pricing: {input_per_mtok: 0.3, cached_per_mtok: 0.06, output_per_mtok: 1.2,
          long_prompt: {above_tokens: 512000, input_factor: 2, output_factor: 2}}
        reasoning: {adapter: configurable_patch, default_effort: high, enabled_patch: {thinking: {type: adaptive}}}
      - preset_id: minimax-m4
        model: MiniMax-M4
        context_window_tokens: 1000000
        pricing: &m4_price {input_per_mtok: 0.8, cached_per_mtok: 0.05, output_per_mtok: 3.1}
        reasoning: &m4
          adapter: anthropic
          default_effort: high
          supports_disabled: false
          enabled_patch: {thinking: {type: adaptive}}
      - preset_id: minimax-flash
        model: MiniMax-M3.1-Flash
        context_window_tokens: 1000000
        pricing: &m_flash_price {input_per_mtok: 0.15, cached_per_mtok: 0.015, output_per_mtok: 0.6}
        reasoning: *m4

  - provider_id: minimax-intl
    display_name: MiniMax (international)
    protocol: anthropic
    default_base_url: https://api.minimax.io/anthropic
    search: *minimax_search
    default_api_key_env: MINIMAX_INTL_API_KEY
    request_defaults: {max_tokens: 65536}
    models:
      - {preset_id: minimax-intl, model: MiniMax-M4, context_window_tokens: 1000000, pricing: *m4_price, reasoning: *m4}
      - preset_id: minimax-flash-intl
        model: MiniMax-M3.1-Flash
        context_window_tokens: 1000000
        pricing: *m_flash_price
        reasoning: *m4

  - provider_id: glm
    display_name: GLM
    protocol: openai
    default_base_url: https://open.bigmodel.cn/api/coding/paas/v4
    default_api_key_env: GLM_API_KEY
    fallback_api_key_envs: [BIGMODEL_API_KEY, ZHIPU_API_KEY, ZAI_CODING_CN_API_KEY]
    request_defaults: {max_tokens: 65536}
    quirks: {images: false, tool_stream: true}
    models:
      - preset_id: bigmodel-glm5-1m
        model: glm-5.2
        context_window_tokens: 1000000
        pricing: &glm_price {input_per_mtok: 1.4, cached_per_mtok: 0.26, output_per_mtok: 4.4}
        reasoning: {adapter: glm_thinking_toggle, default_effort: high}
      - preset_id: bigmodel-glm5
        model: glm-5.1
        context_window_tokens: 200000
        request_defaults: {max_tokens: 32768}
        reasoning: {adapter: glm_thinking_toggle, default_effort: high, effort_map: {low: high, medium: high, max: high}}
      - preset_id: glm-5.3
        model: glm-5.3
        base_url: https://open.bigmodel.cn/api/paas/v4
        search: {path: /api/paas/v4/web_search, body: {search_engine: search_std, search_query: $QUERY}}
        context_window_tokens: 1000000
        pricing: *glm_price
        quirks: &glm_metered
          {images: false, tool_stream: true, body_patch: {thinking: {type: enabled, clear_thinking: false}}}
        reasoning: &glm {adapter: glm_thinking_toggle, supports_disabled: false, effort_map: {medium: high}}
      - preset_id: glm-plan
        model: glm-5.4
        context_window_tokens: 1000000
        quirks: {tool_stream: true}
        reasoning: *glm

  # Z.ai is GLM's international host.
  - provider_id: zai
    display_name: Z.ai
    protocol: openai
    default_base_url: https://api.z.ai/api/paas/v4
    default_api_key_env: ZAI_API_KEY
    request_defaults: {max_tokens: 65536}
    quirks: *glm_metered
    models:
      - {preset_id: zai, model: glm-5.3, context_window_tokens: 1000000, pricing: *glm_price, reasoning: *glm,
        search: {path: /api/paas/v4/web_search, body: {search_engine: search-prime, search_query: $QUERY}}}
      - preset_id: zai-plan
        model: glm-5.4
        context_window_tokens: 1000000
        base_url: https://api.z.ai/api/coding/paas/v4
        quirks: {tool_stream: true}
        reasoning: *glm

  - provider_id: openai
    display_name: OpenAI
    protocol: openai-responses
    default_base_url: https://api.openai.com/v1
    search:
      path: responses
      body: {model: $MODEL, store: false, tools: [{type: web_search}], input: "Search the web, and answer briefly with sources: $QUERY"}
    default_api_key_env: OPENAI_API_KEY
    request_defaults: {max_tokens: 65536}
    models:
      - preset_id: gpt-sol
        model: gpt-6.2-sol
        context_window_tokens: 922000
        pricing: {input_per_mtok: 2, cached_per_mtok: 0.1, cache_write_per_mtok: 2.5, output_per_mtok: 10,
          long_prompt: &gpt_long {above_tokens: 272000, input_factor: 2, output_factor: 1.5}}
        reasoning: &gpt {adapter: openai-responses, default_effort: medium, supports_disabled: false}
      - preset_id: gpt-astra
        model: gpt-6.3-astra
        context_window_tokens: 922000
        pricing: {input_per_mtok: 8, cached_per_mtok: 0.4, cache_write_per_mtok: 10, output_per_mtok: 40, long_prompt: *gpt_long}
        reasoning: *gpt
      - preset_id: gpt-luna
        model: gpt-6-luna
        context_window_tokens: 922000
        pricing: {input_per_mtok: 0.1, cached_per_mtok: 0.01, cache_write_per_mtok: 0.125, output_per_mtok: 0.5, long_prompt: *gpt_long}
        reasoning: {adapter: openai-responses, default_effort: medium}

  - provider_id: anthropic
    display_name: Anthropic
    protocol: anthropic
    default_base_url: https://api.anthropic.com
    search:
      path: messages
      body:
        model: $MODEL
        max_tokens: 4096
        tools: [{type: web_search_20250305, name: web_search, max_uses: 2}]
        messages: [{role: user, content: "Search the web, and answer briefly with sources: $QUERY"}]
    default_api_key_env: ANTHROPIC_API_KEY
    request_defaults: {max_tokens: 65536}
    quirks: {eager_tool_input: true}
    models:
      - preset_id: claude-sonnet
        model: claude-sonnet-5-5
        context_window_tokens: 1000000
        pricing: &sonnet_price {input_per_mtok: 2, cached_per_mtok: 0.1, cache_write_per_mtok: 2.5, output_per_mtok: 10}
        reasoning: &claude {adapter: anthropic, default_effort: high, supports_disabled: false}
      - preset_id: claude-opus
        model: claude-opus-5-5
        context_window_tokens: 1000000
        pricing: &opus_price {input_per_mtok: 4, cached_per_mtok: 0.2, cache_write_per_mtok: 5, output_per_mtok: 20}
        reasoning: *claude
      - preset_id: claude-fable
        model: claude-fable-5-2
        context_window_tokens: 1000000
        pricing: {input_per_mtok: 8, cached_per_mtok: 0.2, cache_write_per_mtok: 10, output_per_mtok: 40}
        reasoning: *claude
      - preset_id: claude-haiku
        model: claude-haiku-5-5
        context_window_tokens: 1000000
        pricing: {input_per_mtok: 0.1, cached_per_mtok: 0.01, cache_write_per_mtok: 0.125, output_per_mtok: 0.5,
          long_prompt: {above_tokens: 100000, input_factor: 5, output_factor: 5}}
        reasoning: {adapter: anthropic, default_effort: medium}
      - preset_id: claude-sonnet-5-6
        model: claude-sonnet-5-6
        context_window_tokens: 1000000
        pricing: *sonnet_price
        reasoning: *claude
      # Most organisations must allow 30 days of data retention to use this model.
      - preset_id: claude-opus-5-6
        model: claude-opus-5-6
        context_window_tokens: 1000000
        pricing: *opus_price
        reasoning: *claude

  - provider_id: qwen
    display_name: Qwen
    protocol: openai
    default_base_url: https://dashscope.aliyuncs.com/compatible-mode/v1
    default_api_key_env: DASHSCOPE_API_KEY
    request_defaults: {max_tokens: 65536}
    quirks: &qwen {body_patch: {preserve_thinking: true}, transient_codes: [insufficient_quota]}
    models:
      - preset_id: qwen-max
        model: qwen4-max
        context_window_tokens: 991808
        pricing: &qwen_max_price {input_per_mtok: 1.5, cached_per_mtok: 0.075, output_per_mtok: 4.5}
        reasoning: &qwen_max
          adapter: openai
          enabled_patch: &thinks {enable_thinking: true}
          disabled_patch: &answers {enable_thinking: false}
          effort_map: {medium: high, max: xhigh}
      - preset_id: qwen-flash
        model: qwen3.8-flash
        context_window_tokens: 991808
        pricing: &qwen_flash_price {input_per_mtok: 0.15, cached_per_mtok: 0.016, output_per_mtok: 0.47}
        reasoning: &qwen_flash
          {adapter: openai, enabled_patch: *thinks, disabled_patch: *answers, effort_map: {high: xhigh, max: xhigh}}

  - provider_id: qwen-intl
    display_name: Qwen (international)
    protocol: openai
    default_base_url: https://dashscope-intl.aliyuncs.com/compatible-mode/v1
    default_api_key_env: DASHSCOPE_INTL_API_KEY
    request_defaults: {max_tokens: 65536}
    quirks: *qwen
    models:
      - preset_id: qwen-intl
        model: qwen4-max
        context_window_tokens: 991808
        pricing: *qwen_max_price
        reasoning: *qwen_max
      - preset_id: qwen-flash-intl
        model: qwen3.8-flash
        context_window_tokens: 991808
        pricing: *qwen_flash_price
        reasoning: *qwen_flash

  - provider_id: qwen-plan
    display_name: Qwen Token Plan
    protocol: openai
    default_base_url: https://token-plan.cn-beijing.maas.aliyuncs.com/compatible-mode/v1
    default_api_key_env: QWEN_TOKEN_PLAN_CN_API_KEY
    request_defaults: {max_tokens: 65536}
    quirks: *qwen
    models:
      - {preset_id: qwen-plan, model: qwen4-max, context_window_tokens: 991808, reasoning: *qwen_max}

  - provider_id: qwen-plan-intl
    display_name: Qwen Token Plan (international)
    protocol: openai
    default_base_url: https://token-plan.ap-southeast-1.maas.aliyuncs.com/compatible-mode/v1
    default_api_key_env: QWEN_TOKEN_PLAN_API_KEY
    request_defaults: {max_tokens: 65536}
    quirks: *qwen
    models:
      - {preset_id: qwen-plan-intl, model: qwen4-max, context_window_tokens: 991808, reasoning: *qwen_max}

  - provider_id: qwen-coding
    display_name: Qwen Coding Plan
    protocol: openai
    default_base_url: https://coding.dashscope.aliyuncs.com/v1
    default_api_key_env: QWEN_CODING_PLAN_CN_API_KEY
    request_defaults: {max_tokens: 32768}
    quirks: *qwen
    models:
      - preset_id: qwen-coding
        model: qwen3.7-plus
        context_window_tokens: 991808
        reasoning: &qwen_plus {adapter: configurable_patch, enabled_patch: *thinks, disabled_patch: *answers}

  - provider_id: qwen-coding-intl
    display_name: Qwen Coding Plan (international)
    protocol: openai
    default_base_url: https://coding-intl.dashscope.aliyuncs.com/v1
    default_api_key_env: QWEN_CODING_PLAN_INTL_API_KEY
    request_defaults: {max_tokens: 32768}
    quirks: *qwen
    models:
      - {preset_id: qwen-coding-intl, model: qwen3.7-plus, context_window_tokens: 991808, reasoning: *qwen_plus}

  - provider_id: kimi
    display_name: Kimi
    protocol: openai
    default_base_url: https://api.moonshot.cn/v1
    search: &kimi_search {path: /v1/tools/search, body: {text_query: $QUERY, limit: 10}}
    default_api_key_env: MOONSHOT_API_KEY
    request_defaults: {max_tokens: 65536}
    quirks: {reasoning_required: true}
    models:
      - preset_id: kimi
        model: kimi-k3.1-pro
        context_window_tokens: 1048576
        pricing: &kimi_price {input_per_mtok: 2, cached_per_mtok: 0.2, output_per_mtok: 10}
        reasoning: &kimi {adapter: openai, supports_disabled: false, effort_map: {medium: high}}
      - preset_id: kimi-code
        model: kimi-k2.7-code
        context_window_tokens: 262144
        pricing: {input_per_mtok: 0.95, cached_per_mtok: 0.19, output_per_mtok: 4}
        reasoning: {adapter: none}

  - provider_id: kimi-intl
    display_name: Kimi (international)
    protocol: openai
    default_base_url: https://api.moonshot.ai/v1
    search: *kimi_search
    default_api_key_env: MOONSHOT_INTL_API_KEY
    request_defaults: {max_tokens: 65536}
    quirks: {reasoning_required: true}
    models:
      - preset_id: kimi-intl
        model: kimi-k3.1-pro
        context_window_tokens: 1048576
        pricing: *kimi_price
        reasoning: *kimi

  # Lower memberships cap some models at this window. The server may refuse a client that it does not know.
  - provider_id: kimi-plan
    display_name: Kimi Code
    protocol: openai
    default_base_url: https://api.kimi.com/coding/v1
    default_api_key_env: KIMI_API_KEY
    request_defaults: {max_tokens: 32768}
    quirks: {reasoning_required: true}
    models:
      - {preset_id: kimi-plan, model: kimi-for-coding, context_window_tokens: 262144, reasoning: *kimi}

  - provider_id: kimi-plan-intl
    display_name: Kimi Code (international)
    protocol: openai
    default_base_url: https://api.kimi.ai/coding/v1
    default_api_key_env: KIMI_INTL_API_KEY
    request_defaults: {max_tokens: 32768}
    quirks: {reasoning_required: true}
    models:
      - {preset_id: kimi-plan-intl, model: kimi-for-coding, context_window_tokens: 262144, reasoning: *kimi}

  - provider_id: gemini
    display_name: Gemini
    protocol: openai
    default_base_url: https://generativelanguage.googleapis.com/v1beta/openai
    default_api_key_env: GEMINI_API_KEY
    request_defaults: {max_tokens: 65536}
    quirks:
      unsigned_call_patch: {extra_content: {google: {thought_signature: skip_thought_signature_validator}}}
    models:
      - preset_id: gemini-flash
        model: gemini-3.8-flash
        context_window_tokens: 1048576
        pricing: {input_per_mtok: 1.5, cached_per_mtok: 0.15, output_per_mtok: 7.5}
        reasoning: &gemini {adapter: openai, supports_disabled: false, effort_map: {max: high}}
      - preset_id: gemini-pro
        model: gemini-3.1-pro-preview
        context_window_tokens: 1048576
        pricing: {input_per_mtok: 2, cached_per_mtok: 0.2, output_per_mtok: 12}
        reasoning: *gemini
      - preset_id: gemini-hydrogen
        model: gemini-4-hydrogen
        context_window_tokens: 1048576
        pricing: {input_per_mtok: 1.5, cached_per_mtok: 0.075, output_per_mtok: 7.5}
        reasoning: *gemini
      - preset_id: gemini-carbon
        model: gemini-4-carbon
        context_window_tokens: 1048576
        pricing: {input_per_mtok: 4, cached_per_mtok: 0.2, output_per_mtok: 20}
        request_defaults: {max_tokens: 32768}
        reasoning: *gemini

  - provider_id: openrouter
    display_name: OpenRouter
    protocol: openai
    default_base_url: https://openrouter.ai/api/v1
    default_api_key_env: OPENROUTER_API_KEY
    request_defaults: {max_tokens: 32768}
    quirks: {body_patch: {cache_control: {type: ephemeral}}}
    models:
      - preset_id: openrouter
        model: z-ai/glm-5.3
        context_window_tokens: 1000000
        pricing: *glm_price
        quirks: {images: false, body_patch: {cache_control: {type: ephemeral}}}
        reasoning: {adapter: openrouter}

  # `auto` is the first model that the server lists.
  - provider_id: ollama
    display_name: Ollama
    protocol: openai
    default_base_url: http://127.0.0.1:11434/v1
    quirks: {window_path: /api/ps}
    models:
      - {preset_id: ollama, model: auto, reasoning: {adapter: openai, effort_map: {max: high}}}

  - provider_id: lmstudio
    display_name: LM Studio
    protocol: openai
    default_base_url: http://127.0.0.1:1234/v1
    quirks: {window_path: /api/v0/models}
    models:
      - {preset_id: lmstudio, model: auto}

  - provider_id: llamacpp
    display_name: llama.cpp
    protocol: openai
    default_base_url: http://127.0.0.1:8080/v1
    default_api_key_env: LLAMA_API_KEY
    models:
      - {preset_id: llamacpp, model: auto, reasoning: {adapter: chat_template}}

  - provider_id: vllm
    display_name: vLLM
    protocol: openai
    default_base_url: http://127.0.0.1:8000/v1
    default_api_key_env: VLLM_API_KEY
    models:
      - {preset_id: vllm, model: auto, reasoning: {adapter: chat_template}}
