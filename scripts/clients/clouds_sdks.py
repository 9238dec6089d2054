"""Sends a request through the official SDK for its cloud and protocol, and reads the whole reply."""

from typing import Any

import anthropic
import openai
from clouds_site import API_KEY, GOOGLE, REGION, Clouds
from openai.providers import bedrock, vertex
from rig import Json

# By itself the SDK asks for a later version of the API than the one that we speak.
VERSIONS = {
    "bedrock": {"extra_body": {"anthropic_version": "bedrock-2023-05-31"}},
    "vertex": {"extra_body": {"anthropic_version": "vertex-2023-10-16"}},
}


def claude(clouds: Clouds, provider: Json) -> Any:
    url, keys = provider["base_url"], clouds.new_aws_keys()
    aws = {
        "aws_access_key": keys["AccessKeyId"],
        "aws_secret_key": keys["SecretAccessKey"],
        "aws_session_token": keys["Token"],
        "aws_region": REGION,
    }
    match provider["cloud"], "api_key_env" in provider:
        case "bedrock", False:
            return anthropic.AnthropicBedrock(base_url=url, **aws)
        case "bedrock", True:
            return anthropic.AnthropicBedrock(base_url=url, api_key=API_KEY, aws_region=REGION)
        case "bedrock-mantle", False:
            return anthropic.AnthropicBedrockMantle(base_url=f"{url}/anthropic", **aws)
        case "vertex", False:
            token = clouds.new_token(GOOGLE)["access_token"]
            return anthropic.AnthropicVertex(
                base_url=f"{url}/v1", region=REGION, project_id=provider["project"], access_token=token
            )
        case "azure", False:
            token = clouds.new_token("https://ai.azure.com")["access_token"]
            return anthropic.AnthropicFoundry(
                base_url=f"{url}/anthropic", azure_ad_token_provider=lambda: token
            )
        case "azure", True:
            return anthropic.AnthropicFoundry(base_url=f"{url}/anthropic", api_key=API_KEY)
    raise AssertionError(provider)


def gpt(clouds: Clouds, provider: Json) -> openai.OpenAI:
    url = provider["base_url"]
    if provider["cloud"] == "azure":
        token = clouds.new_token("https://cognitiveservices.azure.com")["access_token"]
        return openai.OpenAI(
            base_url=f"{url}/openai/v1", api_key=API_KEY if "api_key_env" in provider else token
        )
    if provider["cloud"] == "vertex":
        token = clouds.new_token(GOOGLE)["access_token"]
        # For a host that is not Google's, the SDK must be given the whole root.
        route = "endpoints/openapi" if provider["protocol"] == "openai-chat" else "publishers/openai/v1"
        root = f"{url}/v1/projects/{provider['project']}/locations/{REGION}/{route}"
        return openai.OpenAI(provider=vertex(base_url=root, token_provider=lambda: token))
    keys = clouds.new_aws_keys()
    signed = bedrock(
        endpoint="runtime" if provider["cloud"] == "bedrock" else "mantle",
        region=REGION,
        base_url=f"{url}/openai/v1",
        access_key_id=keys["AccessKeyId"],
        secret_access_key=keys["SecretAccessKey"],
        session_token=keys["Token"],
    )
    return openai.OpenAI(provider=signed)


def send(clouds: Clouds, provider: Json, body: Json) -> list[Any]:
    match provider["protocol"]:
        case "anthropic":
            pin = VERSIONS.get(provider["cloud"], {"extra_headers": {"anthropic-version": "2023-06-01"}})
            return list(claude(clouds, provider).messages.create(**body, **pin))
        case "openai-chat":
            return list(gpt(clouds, provider).chat.completions.create(**body))
        case _:
            return list(gpt(clouds, provider).responses.create(**body))
