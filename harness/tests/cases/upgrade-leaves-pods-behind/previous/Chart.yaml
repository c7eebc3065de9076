apiVersion: v2
name: upgrade-leaves-pods-behind
version: 1.0.0
appVersion: "1.0.0"
