# LocalStack, as the emulator for the AWS integration tests. This file has never been run.
#
#   LOCALSTACK_AUTH_TOKEN=... docker compose -f test/integration/aws/compose.yaml up --wait
#   AWS_ENDPOINT_URL=http://127.0.0.1:4566 npm run test:integration
#
# LocalStack runs each function in a container of its own, which cannot reach the tests' servers on the
# host's loopback. The deployed tests need something to forward those ports.
services:
  localstack:
    image: localstack/localstack
    ports:
      - 127.0.0.1:4566:4566
    environment:
      LOCALSTACK_AUTH_TOKEN: ${LOCALSTACK_AUTH_TOKEN:?LocalStack needs an account's auth token}
      DISABLE_EVENTS: "1"
      # The functions are declared as arm64, and their bundles run on any processor.
      LAMBDA_IGNORE_ARCHITECTURE: "1"
    volumes:
      - /var/run/docker.sock:/var/run/docker.sock
