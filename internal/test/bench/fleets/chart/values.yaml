image: localhost/busybox:1
replicas: 0
greeting: hello
