access_log: stdout

upstreams:
  demo:
    servers: ["127.0.0.1:${BACKEND_PORT:-9001}"]

sites:
  - listen: ["http://127.0.0.1:${PROXY_PORT:-8080}"]
    routes:
      - {exact: /ping, respond: {status: 200, body: "pong\n"}}
      - {prefix: /old, redirect: /}
      - {prefix: /, proxy: demo}
