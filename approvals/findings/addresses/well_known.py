"""Sites whose names are often borrowed."""

from approvals.findings.words import vocabulary

SITES = vocabulary("""
    adobe.com amazon.com amazonaws.com anthropic.com apple.com atlassian.com atlassian.net bankofamerica.com
    binance.com bitbucket.org chase.com cloudflare.com coinbase.com crates.io docker.com docker.io docusign.com
    dropbox.com facebook.com fedex.com github.com githubusercontent.com gitlab.com gmail.com google.com googleapis.com
    hotmail.com huggingface.co icloud.com instagram.com linkedin.com microsoft.com microsoftonline.com netflix.com
    nodejs.org npmjs.com npmjs.org office.com okta.com openai.com outlook.com paypal.com pypi.org python.org
    pythonhosted.org rubygems.org salesforce.com shopify.com slack.com stripe.com twilio.com wellsfargo.com
    wikipedia.org yahoo.com zendesk.com zoom.us
""")
