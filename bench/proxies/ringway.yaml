workers: {{workers}}
access_log: off

upstreams:
  origin:
    servers: ["127.0.0.1:{{origin_port}}"]

sites:
  - listen: {address: "http://127.0.0.1:{{port}}", deferred_accept: true}
    routes:
      - {prefix: /, proxy: origin}
