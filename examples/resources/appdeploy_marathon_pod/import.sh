terraform import appdeploy_marathon_pod.web /shop/web
