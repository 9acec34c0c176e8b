workers: {{workers}}
access_log: off

upstreams:
  origin:
    servers: ["127.0.0.1:{{origin_port}}"]

sites:
  - listen: {address: "{{scheme}}://127.0.0.1:{{port}}", deferred_accept: true}
    tls: {certificate: "{{certificate}}"} {{if tls}}
    routes:
      - {prefix: /, proxy: origin}
