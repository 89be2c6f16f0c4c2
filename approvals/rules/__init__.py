"""What a rules file says, and what that makes of a call. Nothing here touches the store."""
