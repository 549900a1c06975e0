"""Prints the URL inside an EKS token, signed by the AWS CLI's botocore. It makes no client and sends nothing.

Usage: presign.py REGION CLUSTER EPOCH_SECONDS, with the keys in the environment.
"""

import sys
from datetime import datetime, timezone
from unittest.mock import patch

from awscli.botocore import auth
from awscli.botocore.awsrequest import AWSRequest
from awscli.botocore.credentials import EnvProvider
from awscli.customizations.eks.get_token import K8S_AWS_ID_HEADER, URL_TIMEOUT

region, cluster, seconds = sys.argv[1:]
request = AWSRequest(
    method="GET",
    url=f"https://sts.{region}.amazonaws.com/?Action=GetCallerIdentity&Version=2011-06-15",
    headers={K8S_AWS_ID_HEADER: cluster},
)
now = datetime.fromtimestamp(int(seconds), timezone.utc)
with patch.object(auth, "get_current_datetime", return_value=now):
    auth.SigV4QueryAuth(EnvProvider().load(), "sts", region, expires=URL_TIMEOUT).add_auth(request)
print(request.url)
