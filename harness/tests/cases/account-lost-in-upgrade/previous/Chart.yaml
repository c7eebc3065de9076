apiVersion: v2
name: account-lost-in-upgrade
version: 1.0.0
