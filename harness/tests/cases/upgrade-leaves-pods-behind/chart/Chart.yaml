apiVersion: v2
name: upgrade-leaves-pods-behind
version: 1.1.0
appVersion: "1.1.0"
