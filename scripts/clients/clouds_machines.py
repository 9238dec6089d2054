"""The variables and files of machines that each have one kind of credential."""

import json
from collections.abc import Iterator

from clouds_site import API_KEY, PROOF, Clouds

Variables = dict[str, str]


def with_metadata_at(url: str) -> Variables:
    """Every machine starts from these, so that none looks for a real metadata server."""
    return {
        "AWS_EC2_METADATA_SERVICE_ENDPOINT": url,
        "GCE_METADATA_HOST": url.removeprefix("http://"),
        "AZURE_POD_IDENTITY_AUTHORITY_HOST": url,
    }


def bare(clouds: Clouds) -> Variables:
    return with_metadata_at(f"{clouds.url}/nothing")


def application(clouds: Clouds) -> Variables:
    authority = f"{clouds.url}/entra"
    return {"AZURE_AUTHORITY_HOST": authority, "AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "client"}


def file(clouds: Clouds, name: str, text: str) -> str:
    (clouds.folder / name).write_text(text)
    return str(clouds.folder / name)


def for_aws(clouds: Clouds) -> Iterator[Variables]:
    keys = clouds.new_aws_keys()
    static = {
        "AWS_ACCESS_KEY_ID": keys["AccessKeyId"],
        "AWS_SECRET_ACCESS_KEY": keys["SecretAccessKey"],
        "AWS_SESSION_TOKEN": keys["Token"],
    }
    yield static
    yield {"AWS_BEARER_TOKEN_BEDROCK": API_KEY}
    profile = "[work]\n" + "".join(f"{name.lower()} = {value}\n" for name, value in static.items())
    yield {"AWS_PROFILE": "work", "AWS_SHARED_CREDENTIALS_FILE": file(clouds, "credentials", profile)}
    printed = file(clouds, "printed", json.dumps(keys | {"Version": 1, "SessionToken": keys["Token"]}))
    yield {"AWS_CONFIG_FILE": file(clouds, "aws-config", f"[default]\ncredential_process = cat {printed}\n")}
    yield {
        "AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/taskyard",
        "AWS_WEB_IDENTITY_TOKEN_FILE": file(clouds, "proof", PROOF),
        "AWS_ENDPOINT_URL_STS": f"{clouds.url}/sts",
    }
    yield {
        "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{clouds.url}/container",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": file(clouds, "proof", PROOF),
    }


def for_google(clouds: Clouds) -> Iterator[Variables]:
    account = {
        "type": "service_account",
        "client_email": "taskyard@acme.iam.gserviceaccount.com",
        "private_key": clouds.key_file.read_text(),
        "token_uri": f"{clouds.url}/google/token",
    }
    yield {"GOOGLE_APPLICATION_CREDENTIALS": file(clouds, "account.json", json.dumps(account))}
    federated = {
        "type": "external_account",
        "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/a/providers/b",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": f"{clouds.url}/google/sts",
        "credential_source": {"file": file(clouds, "proof", PROOF)},
    }
    file(clouds, "application_default_credentials.json", json.dumps(federated))
    yield {"CLOUDSDK_CONFIG": str(clouds.folder)}


def for_azure(clouds: Clouds) -> Iterator[Variables]:
    yield application(clouds) | {"AZURE_CLIENT_SECRET": PROOF}
    yield application(clouds) | {"AZURE_FEDERATED_TOKEN_FILE": file(clouds, "proof", PROOF)}
    yield {"IDENTITY_ENDPOINT": f"{clouds.url}/app-service", "IDENTITY_HEADER": PROOF}
