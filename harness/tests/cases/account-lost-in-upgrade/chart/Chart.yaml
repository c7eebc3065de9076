apiVersion: v2
name: account-lost-in-upgrade
version: 1.1.0
