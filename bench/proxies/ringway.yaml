workers: {{workers}}
access_log: off

upstreams:
  origin:
    servers: ["127.0.0.1:{{origin_port}}"]

sites:
  - listen: ["http://127.0.0.1:{{port}}"]
    routes:
      - {prefix: /, proxy: origin}
