apiVersion: v2
name: account-lost-in-rollback
version: 1.0.0
