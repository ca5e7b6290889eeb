apiVersion: v2
name: stamps
description: An invented operator for the demo. Its image doesn't exist.
version: 0.1.0
