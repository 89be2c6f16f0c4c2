# Sayso's Slack app. At https://api.slack.com/apps, choose "Create New App", then "From a manifest", and paste this.
# As it is, it uses Socket Mode. For a server that Slack can reach, change the two lines that are marked.
display_information:
  name: Sayso
  description: Approve, reject and answer your AI agents' calls
features:
  bot_user:
    display_name: Sayso
    always_online: false
oauth_config:
  scopes:
    bot:
      - chat:write # To post and update messages, in channels that it is invited to
      - users:read # To tell members from guests and bots
      - users:read.email # To link a member to their account
settings:
  interactivity:
    is_enabled: true
    # request_url: https://sayso.example.com/slack/interactions # Without Socket Mode: take away the first "#"
  socket_mode_enabled: true # Without Socket Mode: false
  org_deploy_enabled: false
  token_rotation_enabled: false
